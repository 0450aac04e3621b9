"""From a slide and its tissue to classes, regions and a Gleason score.

Import from the modules: `classes` and `rules` load at once, the rest bring the image libraries.
"""
