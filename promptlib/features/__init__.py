"""From pixels to stored vectors, and the vectors that come with the package."""
