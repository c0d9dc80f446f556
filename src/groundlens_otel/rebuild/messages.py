from .exchanges import *  # noqa: F403
