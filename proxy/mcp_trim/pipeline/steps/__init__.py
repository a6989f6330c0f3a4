"""What may happen to a request, one step to a file. They run in this order."""

from mcp_trim.pipeline.steps.brief import Brief
from mcp_trim.pipeline.steps.guard import Guard
from mcp_trim.pipeline.steps.hide import Hide
from mcp_trim.pipeline.steps.on_demand import OnDemand

STEPS = (Hide, OnDemand, Brief, Guard)
