"""From a question to cited results."""
