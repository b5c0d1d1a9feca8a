"""Small stand-ins with known answers, and Algorithm 1 written as plainly as possible."""

import itertools
import string
import zlib
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import promptlib as pl

ROOT = Path(__file__).parents[2]
WORDS = ["".join(letters) for letters in itertools.product("abcdehijk", repeat=3)]


class ToyModel:
    """Text is a position-weighted sum of random word vectors. An image is its 2×2 thumbnail."""

    name = "toy"
    dim = 12
    device = torch.device("cpu")

    def __init__(self, revision="toy 1"):
        self.revision = revision
        self.images_encoded = 0

    def words(self):
        return WORDS

    def encode_text(self, texts):
        rows = np.full((len(texts), self.dim), 0.01)
        for row, text in zip(rows, texts, strict=True):
            for place, word in enumerate(text.lower().split()):
                generator = np.random.default_rng(zlib.crc32(word.encode()))
                row += generator.normal(size=self.dim) * 0.8**place
        return torch.nn.functional.normalize(torch.tensor(rows)).float()

    def encode_images(self, images):
        self.images_encoded += len(images)
        rows = np.stack([np.asarray(image.resize((2, 2)), float).ravel() for image in images])
        return torch.nn.functional.normalize(torch.tensor(rows - 127.3)).float()


class TinyCifarModel:
    """Reads SigLIP's bundled features, with a text encoder that takes no time.

    A CIFAR-10 class's name is the mean of its first 20 images, less the mean of all those. Any
    other word is a short random vector. An image is a fixed projection of its 2×2 thumbnail.
    """

    name = "tiny"
    revision = (
        "transformers google/siglip-base-patch16-224@7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
    )
    dim = 768
    device = torch.device("cpu")

    def __init__(self):
        train, _ = pl.load_features("cifar10", self, n_train=500, n_test=1)
        means = np.stack([train.vectors[train.labels == k][:20].mean(0) for k in range(10)])
        self.vectors = dict(zip(train.class_names, means - means.mean(0), strict=True))

    def words(self):
        return sorted(
            {"a", "big", "damn", "fluffy", "nearby", "of", "photo", "red", "small", *WORDS}
        )

    def encode_text(self, texts):
        rows = np.full((len(texts), self.dim), 1e-5)
        for row, text in zip(rows, texts, strict=True):
            for word in text.lower().split():
                if word not in self.vectors:
                    generator = np.random.default_rng(zlib.crc32(word.encode()))
                    self.vectors[word] = generator.normal(0, 0.004, self.dim)
                row += self.vectors[word]
        return torch.nn.functional.normalize(torch.tensor(rows)).float()

    def encode_images(self, images):
        basis = torch.tensor(np.random.default_rng(0).normal(size=(12, self.dim))).float()
        return torch.nn.functional.normalize(ToyModel().encode_images(images) @ basis)


def clusters(model, m=300, names=("cat", "dog", "eel"), seed=0, noise=0.5):
    """A noisy cloud for each class, off to one side of its name's embedding."""
    generator = np.random.default_rng(seed)
    centres = model.encode_text([f"{name} {name}1 {name}2 {name}3" for name in names]).cpu().numpy()
    labels = generator.integers(len(names), size=m)
    vectors = centres[labels] + noise * generator.normal(size=(m, model.dim))
    return pl.Features(vectors, labels, names)


def count_errors(model, features, prompts):
    texts = [prompts[name] for name in features.class_names]
    weights = torch.cat([model.encode_text([text]) for text in texts]).cpu().double().numpy()
    scores = np.stack([features.vectors.double().numpy() @ w for w in weights], axis=1)
    own = scores[np.arange(len(scores)), features.labels]
    return int(((scores >= own[:, None]).sum(axis=1) > 1).sum())


def reference_search(model, features, words, length, seed, start="{}", cost=None):
    """With `cost`, a function of the prompts, it minimises that and may append nothing."""
    names = features.class_names
    prompts = {name: start.replace("{}", name) for name in names}
    generator = np.random.default_rng(seed)
    for _ in range(length):
        for k in generator.permutation(len(names)):
            tries = [{**prompts, names[k]: f"{prompts[names[k]]} {w}".strip()} for w in words]
            if cost:
                prompts = min([prompts, *tries], key=cost)
            else:
                prompts = min(tries, key=lambda tried: count_errors(model, features, tried))
    return prompts


def noise_image(seed, size=(8, 8)):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (*size, 3), np.uint8))


def write_classes(folder, counts, first_seed=0):
    """One folder a class, with `counts[name]` distinct PNG files in it."""
    seeds = itertools.count(first_seed)
    for name, count in counts.items():
        (folder / name).mkdir(parents=True)
        for number in range(count):
            noise_image(next(seeds)).save(folder / name / f"{number}.png")
    return folder


def random_clip(architecture="ViT-B-32-quickgelu", device="cpu", **overrides):
    """CLIP's real architecture and tokenizer, with random weights."""
    import open_clip

    from promptlib.models.clip import wrap_clip

    torch.manual_seed(0)
    network, _, preprocess = open_clip.create_model_and_transforms(architecture, **overrides)
    tokenizer = open_clip.get_tokenizer(architecture)
    return wrap_clip(
        network, preprocess, tokenizer, name="random", revision="random", device=device
    )


def small_clip(device="cpu", **text):
    """A two-layer CLIP, for tests that encode thousands of prompts one at a time."""
    return random_clip(
        device=device,
        embed_dim=16,
        vision_cfg={"image_size": 32, "layers": 1, "width": 64, "patch_size": 16},
        text_cfg={"width": 32, "heads": 2, "layers": 2, **text},
    )


def save_tiny_language_model(folder, masked=False):
    """A random model over the letters a and b, a space and a newline."""
    import tokenizers
    import transformers

    vocabulary = {token: i for i, token in enumerate(["<s>", "<unk>", "\n", "a", "b", " ", "ab"])}
    core = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [("a", "b")], unk_token="<unk>"))
    core.decoder = tokenizers.decoders.Fuse()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<s>", unk_token="<unk>"
    ).save_pretrained(folder)
    shape = {"vocab_size": 7, "hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2}
    shape |= {"num_attention_heads": 2, "max_position_embeddings": 64, "initializer_range": 0.3}
    torch.manual_seed(0)
    config = (transformers.BertConfig if masked else transformers.LlamaConfig)(**shape)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


def save_tiny_vision_language_model(folder, kind, full_size=False):
    """A random two-layer "clip", "siglip" or "siglip2" of transformers, with its own tokenizer.

    With `full_size`, it has the configuration's default shape, which for a SigLIP is B/16's.
    """
    import transformers as hf

    folder.mkdir(parents=True, exist_ok=True)
    words = ["a", "cat", "dog", "eel", "object", *WORDS]
    if kind == "clip":
        letters = "abcdefghijklmnopqrstuvwxyz0123456789-"
        pieces, merges = [*letters, *(f"{letter}</w>" for letter in letters)], {}
        for word in (word for word in words if len(word) == 3):
            merges |= dict.fromkeys([(word[0], word[1]), (word[:2], f"{word[2]}</w>")])
        pieces += [*map("".join, merges), "<|startoftext|>", "<|endoftext|>"]
        vocabulary = {piece: number for number, piece in enumerate(pieces)}
        tokenizer = hf.CLIPTokenizer(vocab=vocabulary, merges=list(merges))
        processor = hf.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
    elif kind == "siglip2":  # as in Gemma's, "cat", "▁cat" and "▁Cat" are three tokens
        spelt = [*(f"▁{word}" for word in [*words, "Cat", "photo", "of", "ing"]), "cat", "red"]
        merges = dict.fromkeys((word[:i], word[i]) for word in spelt for i in range(1, len(word)))
        pieces = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", "▁", *string.printable[:94]]
        vocabulary = {piece: i for i, piece in enumerate([*pieces, *map("".join, merges)])}
        markers = {"add_bos_token": False, "add_eos_token": True, "padding_side": "right"}
        tokenizer = hf.GemmaTokenizer(vocab=vocabulary, merges=list(merges), **markers)
        processor = hf.SiglipImageProcessorPil(size={"height": 32, "width": 32})
    else:
        from sentencepiece import sentencepiece_model_pb2 as proto

        spec = proto.ModelProto(trainer_spec={"unk_id": 2, "eos_id": 1, "pad_id": 0, "bos_id": -1})
        spec.normalizer_spec.name = "identity"
        for piece, piece_type in ("<pad>", 3), ("</s>", 3), ("<unk>", 2):
            spec.pieces.add(piece=piece, type=piece_type)
        for piece in [*"▁<>abcdefghijklmnopqrstuvwxyz0123456789", *(f"▁{w}" for w in words)]:
            spec.pieces.add(piece=piece, score=-1)
        (folder / "spiece.model").write_bytes(spec.SerializeToString())
        tokenizer = hf.SiglipTokenizer(str(folder / "spiece.model"), model_max_length=24)
        processor = hf.SiglipImageProcessorPil(size={"height": 32, "width": 32})
    shape = dict(hidden_size=32, intermediate_size=64, num_hidden_layers=2, num_attention_heads=2)
    vision = {**shape, "image_size": 32, "patch_size": 16}
    if full_size:
        shape, vision, processor = {}, {}, type(processor)()
    text = {**shape, "vocab_size": len(tokenizer), "max_position_embeddings": 24}
    text |= {"eos_token_id": tokenizer.eos_token_id, "bos_token_id": None, "pad_token_id": None}
    config = hf.AutoConfig.for_model(kind.rstrip("2"), text_config=text, vision_config=vision)
    torch.manual_seed(0)
    for part in hf.AutoModel.from_config(config), tokenizer, processor:
        part.save_pretrained(folder)
    return folder
