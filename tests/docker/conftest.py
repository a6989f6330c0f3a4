"""The image takes minutes to build, so its tests run only when asked for."""


def pytest_configure(config):
    config.addinivalue_line("markers", "image: builds the image with buildah; only with `-m image`")


def pytest_collection_modifyitems(config, items):
    if "image" not in config.option.markexpr:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("image")])
        items[:] = [item for item in items if not item.get_closest_marker("image")]
