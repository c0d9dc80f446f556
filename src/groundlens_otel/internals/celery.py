"""The end of a worker in Celery's prefork pool, which leaves by `os._exit` and so runs no exit hook."""

import sys
from collections.abc import Callable


def in_billiard_child() -> bool:
    billiard = sys.modules.get("billiard.process")
    return billiard is not None and getattr(billiard.current_process(), "_parent_pid", None) is not None


def before_worker_exit(function: Callable[[], None]) -> bool:
    """Have `function` called when this pool worker ends, ahead of Celery's own hooks. False if this is no worker."""
    worker = getattr(sys.modules["billiard.process"].current_process(), "_target", None)
    if worker is None or not hasattr(worker, "on_exit"):
        return False
    then = worker.on_exit

    def on_exit(*details: object) -> None:
        try:
            function()
        finally:
            if then is not None:
                then(*details)

    worker.on_exit = on_exit
    return True
