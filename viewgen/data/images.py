"""Image files, decoded on demand."""


class ImageFiles:
    eyes: int
