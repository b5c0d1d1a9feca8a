from promptbook.text_cache import with_text_cache
from toys import ToyModel


def test_the_text_cache_encodes_a_text_once_and_leaves_the_model_alone():
    class Counting(ToyModel):
        calls = 0

        def encode_text(self, texts):
            self.calls += 1
            return super().encode_text(texts)

    model = Counting()
    cached = with_text_cache(model)
    cached.encode_text(["cat"]).zero_()
    assert cached.encode_text(["cat"]).equal(model.encode_text(["cat"]))
    assert model.calls == 2
