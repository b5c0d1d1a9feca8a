import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.nn.modules.module import register_module_forward_hook
from toys import noise_image

from promptlib.models import bridged, fast_layers


def test_bridged_text_does_not_depend_on_the_order_of_sums(resnet):
    # Padding reorders the sums, as another processor would. In float32 most entries would move.
    texts = ["cat", "a photo of a dog", "a small blurry picture of a ship, seen from far above"]
    alone = torch.cat([resnet.encode_text([text]) for text in texts])
    assert alone.dtype == torch.float32
    assert torch.equal(alone, resnet.encode_text(texts))


def test_bridge_follows_its_formula(resnet):
    descriptions = load_file(bridged.DESCRIPTIONS_FILE)["embeddings"]
    afresh = resnet.embed_sentences(bridged.imagenet_descriptions()[::40])
    torch.testing.assert_close(afresh.float(), descriptions[::40])

    centred = (descriptions - descriptions.mean(dim=0)).double().numpy()
    image = noise_image(0)
    weights = np.exp(resnet.imagenet_logits([image])[0].double().numpy() / 4)
    vector = weights @ centred @ np.linalg.inv(centred.T @ centred + 10 * np.eye(384))
    np.testing.assert_allclose(
        resnet.encode_images([image])[0], vector / np.linalg.norm(vector), atol=1e-5
    )
    np.testing.assert_allclose(
        resnet.encode_text(bridged.imagenet_descriptions()[:1])[0],
        centred[0] / np.linalg.norm(centred[0]),
        atol=1e-5,
    )


def test_a_word_weights_the_imagenet_classes_that_the_manual_names(resnet):
    descriptions = bridged.imagenet_descriptions()
    weights = resnet.encode_text(["truck", "deer", "horse"]) @ resnet.bridge.T
    truck, deer, horse = ([descriptions[i] for i in row.topk(5).indices] for row in weights)
    assert "truck" in truck[0] and deer[0].startswith("Scottish deerhound")
    assert any(text.startswith("buckeye, horse chestnut") for text in horse)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch lacks oneDNN")
def test_the_layers_for_avx512_give_the_same_image_vectors(random_bridged, monkeypatch):
    vectors, used_onednn = [], []
    for capability in "AVX2", "AVX512":
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda c=capability: c)
        layers = set()
        with register_module_forward_hook(lambda layer, *_, seen=layers: seen.add(type(layer))):
            vectors.append(random_bridged("vit-b16", "cpu").encode_images([noise_image(0)] * 2))
        used_onednn.append(fast_layers.OneDnnLinear in layers)
    assert used_onednn == [False, True]
    torch.testing.assert_close(*vectors)
