//! Planning tools for language models, and an MCP server that offers them.
