package dev.tenon.jdbc.internal.sql;

import java.util.List;

/** A statement's text with its tokens. */
public record TokenizedSql(String text, List<SqlToken> tokens, Syntax syntax, boolean hasExecutableComment) {
    public TokenSpan all() {
        return new TokenSpan(this, 0, tokens.size());
    }
}
