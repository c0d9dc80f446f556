"""The one private method through which the OpenAI and Anthropic SDKs make every request."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import wrapt

from ..common.shield import warn_once
from .patching import Layer, MovedError, Undo, Wrapper, require, wrap_all

_GENERATING = ("/chat/completions", "/completions", "/responses", "/v1/messages")


def watch_requests(generating: Callable[[str], None], answered: Callable[[object], None]) -> Undo:
    """Call `generating` with the SDK's name before it asks a model for text, and `answered` with any response.

    Neither may raise. An SDK is patched when the application imports it, and is not imported for this.
    """
    undo, watching = ExitStack(), [True]

    def patch(sdk: str, module: object) -> None:
        def before(args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
            options: Any = args[1] if len(args) > 1 else kwargs.get("options")
            if getattr(options, "method", "") == "post" and str(options.url).partition("?")[0] in _GENERATING:
                generating(sdk)

        def request(wrapped: Callable[..., Any], _: Any, args: Any, kwargs: Any) -> Any:
            before(args, kwargs)
            answered(response := wrapped(*args, **kwargs))
            return response

        async def arequest(wrapped: Callable[..., Any], _: Any, args: Any, kwargs: Any) -> Any:
            before(args, kwargs)
            answered(response := await wrapped(*args, **kwargs))
            return response

        wrappers: dict[str, Wrapper] = {"SyncAPIClient": request, "AsyncAPIClient": arequest}
        try:
            if watching:
                require(f"{sdk}._models:FinalRequestOptions", "method", "url")
                targets = {f"{sdk}._base_client:{client}.request": each for client, each in wrappers.items()}
                undo.callback(wrap_all(targets, Layer.TRACING))
        except MovedError as error:
            warn_once(f"{error}, so calls made directly with the {sdk} SDK are not scored")

    undo.callback(watching.clear)  # an import hook cannot be taken back
    for name in ("openai", "anthropic"):
        wrapt.register_post_import_hook(partial(patch, name), name)
    return undo.close
