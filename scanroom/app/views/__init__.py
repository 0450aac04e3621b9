"""One module or package per area. Each that has a `blueprint` is registered by the factory."""
