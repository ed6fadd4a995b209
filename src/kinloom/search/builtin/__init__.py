"""The built-in protein search engine; docs/builtin-engine.md describes the method."""
