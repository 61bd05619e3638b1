"""Neural module networks: NMN, N2NMN, and the layouts that they run."""
