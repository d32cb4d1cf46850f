"""What every layer shares: options, messages, Arrow helpers, SQL and file systems."""
