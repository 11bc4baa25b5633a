"""The Zarr store. Its format is specified in storage/README.md."""
