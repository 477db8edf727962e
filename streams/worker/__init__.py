"""The worker. Follow a fetch through `app`, `owner`, `partition` and `streams.step`."""
