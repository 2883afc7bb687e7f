"""Look at a host by itself."""

from __future__ import annotations

from ..plugin_utils._running._survey import SurveyAction


class ActionModule(SurveyAction):
    pass
