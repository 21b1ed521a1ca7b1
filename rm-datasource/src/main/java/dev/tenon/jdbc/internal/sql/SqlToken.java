package dev.tenon.jdbc.internal.sql;

import dev.tenon.jdbccommon.internal.sql.Parameter;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One token of a statement.
 *
 * @param word a keyword in upper case, or a symbol; empty for other kinds
 * @param link for an opening bracket, the index of its partner; for a parameter, its number from 0
 */
public record SqlToken(Kind kind, int start, int end, String word, int link) {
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

    /** The keywords in a text, which white space separates. */
    static Set<String> words(String text) {
        return Set.of(text.split("\\s+"));
    }

    public boolean isName() {
        return kind == Kind.WORD || kind == Kind.NAME || kind == Kind.QUOTED_NAME;
    }

    /** The value that was set for this question mark. */
    public Parameter parameter(List<@Nullable Parameter> bound) throws SQLException {
        Parameter parameter = link >= 0 && link < bound.size() ? bound.get(link) : null;
        if (parameter == null) {
            throw new SQLException("No value specified for parameter " + (link + 1) + ".", "07001");
        }
        return parameter;
    }
}
