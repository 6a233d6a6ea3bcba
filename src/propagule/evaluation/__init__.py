"""Run the methods with known labels hidden, and measure what they recover."""
