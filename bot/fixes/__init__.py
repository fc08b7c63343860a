"""What the bot can change. Each action is one file in actions/."""
