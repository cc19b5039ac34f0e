//! Kingdoms' files by content hash: reading them, and the cache.
