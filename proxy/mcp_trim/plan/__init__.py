"""What servers cost a client, and which settings to change. The planner itself does no I/O."""
