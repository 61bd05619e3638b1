"""The HDF5 store, what fills it, the loader, and import and export formats."""
