"""Where weights come from: Hugging Face's hub, its cache, or a folder."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download, snapshot_download, try_to_load_from_cache

from promptlib._files import PathLike, hash_files

WEIGHTS = ("config.json", "model.safetensors")
TOKENIZER = ("tokenizer.json", "tokenizer_config.json")
# What transformers reads beside the weights. Any of these files can change the numbers.
SETTINGS = ("*config.json", "*token*.json", "*.index.json", "vocab.*", "merges.txt", "*.model")
# Optional files that transformers would obey in place of the pinned ones.
OVERRIDES = "special_tokens_map added_tokens adapter_config processor_config".split()


class ModelUnavailable(RuntimeError):
    """A model's weights could not be read or downloaded."""


@dataclass(frozen=True)
class Pinned:
    """One commit of a hub repository, the files that we read from it, and their `hash_files`."""

    repository: str
    commit: str
    files: tuple[str, ...]
    digest: str
    token_map_digest: str | None = None  # of special_tokens_map.json, which a full download has

    def download(self) -> Path:
        """The cache's folder for this commit. Files that are cached need no request."""
        for name in self.files:
            path = try_to_load_from_cache(self.repository, name, revision=self.commit)
            if not isinstance(path, str):  # even for a cached file, this call may send telemetry
                path = hf_hub_download(self.repository, name, revision=self.commit)
        return Path(str(path)).parent

    def is_copied_in(self, folder: PathLike) -> bool:
        """Whether `folder` holds this commit's files byte for byte, and none that override them."""
        files = [Path(folder, name) for name in self.files]
        extras = [path for name in OVERRIDES if (path := Path(folder, f"{name}.json")).exists()]
        return (
            all(file.is_file() for file in files)
            and (not extras or hash_files(extras) == self.token_map_digest)
            and hash_files(files) == self.digest
        )

    def command(self, folder: PathLike) -> str:
        """The shell command that puts a copy in `folder`."""
        files = " ".join(self.files)
        return (
            f'hf download {self.repository} {files} --revision {self.commit} --local-dir "{folder}"'
        )


def download(repository: str, revision: str | None, needed: tuple[str, ...]) -> Path:
    """The cache's folder for any model of transformers. The folder's name is the commit.

    A commit that is cached with its weights and the `needed` files takes no request. Those are
    looked for because transformers caches only the parts of a model that it was asked to load.
    """
    patterns = [*SETTINGS, "model*.safetensors"]
    snapshot = partial(snapshot_download, repository, revision=revision, allow_patterns=patterns)
    with suppress(FileNotFoundError):  # absent, or known to be incomplete
        folder = Path(str(snapshot(local_files_only=True)))
        weights = [*folder.glob("*.safetensors"), *folder.glob("*.bin")]
        if folder.name == revision and weights and all((folder / n).exists() for n in needed):
            return folder
    folder = Path(str(snapshot()))
    if not any(folder.glob("*.safetensors")):  # an older repository, such as OpenAI's for CLIP
        snapshot_download(repository, revision=folder.name, allow_patterns="pytorch_model*.bin")
    return folder


def hash_folder(folder: PathLike, settings: tuple[str, ...] = SETTINGS) -> str:
    """The revision of a model in a folder: a hash of its weights and of its `settings` files."""
    patterns = ("*.safetensors", "*.bin", *settings)
    return hash_files({file for pattern in patterns for file in Path(folder).glob(pattern)})


@contextmanager
def loading(name: str, remedy: str) -> Iterator[None]:
    """Load quietly, and turn any failure into a ModelUnavailable that says what to do."""
    from transformers.utils import logging

    with ExitStack() as stack:
        stack.enter_context(torch.random.fork_rng([]))  # networks are built with random weights
        stack.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()
        hook = logging.set_tqdm_hook(lambda bar, args, opts: bar(*args, **opts | {"disable": True}))
        stack.callback(logging.set_tqdm_hook, hook)
        try:
            yield
        except Exception as error:  # the hub, torch and safetensors share no narrower base class
            message = f"Could not load {name}. {remedy}\nThe cause: {error}"
            raise ModelUnavailable(message) from error


def load_network(loader: Any, folder: PathLike) -> Any:
    """A model of transformers in float32. One with weights left random is refused."""
    network, report = loader.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    if report["missing_keys"]:
        raise ValueError(f"its checkpoint lacks {sorted(report['missing_keys'])[:3]}")
    return network.eval().requires_grad_(False)
