"""Search for prompts for a vision-language model, and certify them with PAC-Bayes bounds.

`__init__.pyi` lists the public names. Each loads on first use, so that `bounds` needs no torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
