package dev.tenon.jdbc.internal.sql;

/**
 * One token of a statement.
 *
 * @param word a keyword in upper case, or a symbol; empty for other kinds
 * @param link for an opening bracket, the index of its partner; for a parameter, its number from 0
 */
public record Token(Kind kind, int start, int end, String word, int link) {
    public enum Kind {
        /** A keyword or an unquoted name. */
        WORD,
        /** An unquoted name beside a dot, so no keyword. */
        NAME,
        QUOTED_NAME,
        STRING,
        NUMBER,
        PARAMETER,
        VARIABLE,
        SYMBOL,
        OPEN,
        CLOSE
    }

    public boolean isName() {
        return kind == Kind.WORD || kind == Kind.NAME || kind == Kind.QUOTED_NAME;
    }
}
