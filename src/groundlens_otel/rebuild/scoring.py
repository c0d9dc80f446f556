from .recorded import *  # noqa: F403
