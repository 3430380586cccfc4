"""The simulator: the runtime's own kernel over a store in memory, a clock that is moved by hand and throwaway keys."""
