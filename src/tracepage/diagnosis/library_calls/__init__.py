"""Problems inside a library, which all disappear when only the modules that trace cleanly are compiled."""
