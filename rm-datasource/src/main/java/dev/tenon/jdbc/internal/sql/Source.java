package dev.tenon.jdbc.internal.sql;

import java.util.List;

/** A statement's text with its tokens. */
public record Source(String text, List<Token> tokens, Syntax syntax, boolean hasExecutableComment) {
    public Span all() {
        return new Span(this, 0, tokens.size());
    }
}
