package dev.tenon.jdbc.internal.sql;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.Set;

/** How one session's SQL is read. The parsers know the grammars of all databases, and these switches choose. */
public record Syntax(Set<Feature> features, SettingWords settingWords) {
    private static final int SHORT_NAME_BYTES = 63;

    public enum Feature {
        BACKSLASH_ESCAPES,
        DOUBLE_QUOTED_STRINGS,
        BACKTICKS,
        HASH_COMMENTS,
        SLASH_COMMENTS,
        NESTED_COMMENTS,
        /** The server runs what is inside a comment that starts with an exclamation mark. */
        EXECUTABLE_COMMENTS,
        /** Two dashes start a comment only before white space. */
        DASHES_NEED_SPACE,
        DOLLAR_QUOTES,
        /** {@code E'...'} takes backslash escapes. */
        ESCAPE_STRINGS,
        /** A question mark is also an operator, which a prepared statement writes twice. */
        QUESTION_OPERATORS,
        VARIABLES,
        FOLDS_UP,
        FOLDS_DOWN,
        /** A name is cut to 63 bytes. */
        SHORT_NAMES,
        /** A SET commits the open transaction, unless {@link SettingWords#neverCommits}. */
        COMMITTING_SETTINGS,
        /** A carriage return does not end a line comment. */
        ONLY_LINE_FEEDS,
        UNICODE_SPACES,
        /** A name may start with a digit, so "1where" is one token. */
        DIGIT_FIRST_NAMES,
        /** UPDATE and DELETE take modifiers such as IGNORE, and DELETE's USING repeats the targets. */
        MULTI_TABLE_WRITES,
        /** FOR UPDATE OF lists columns, and locks every table. */
        LOCKS_LIST_COLUMNS,
        /** An operator, or a field after a dot, may call a stored function. */
        IMPLICIT_CALLS,
        /** Two pipes may mean OR. */
        PIPES_AS_OR,
        /** A table wins over a common table expression of the same name. */
        TABLES_HIDE_EXPRESSIONS,
        /** A common table expression may be an INSERT, an UPDATE or a DELETE. */
        WRITES_IN_WITH,
        /** Dropping a temporary table commits, unless the statement says TEMPORARY. */
        DROP_TEMPORARY
    }

    public boolean has(Feature feature) {
        return features.contains(feature);
    }

    /** A name without the end that the server would drop. */
    String cut(String name) {
        if (!has(Feature.SHORT_NAMES) || name.length() <= SHORT_NAME_BYTES / 3) {
            return name;
        }
        CharBuffer letters = CharBuffer.wrap(name);
        StandardCharsets.UTF_8.newEncoder().encode(letters, ByteBuffer.allocate(SHORT_NAME_BYTES), true);
        return name.substring(0, letters.position());
    }

    /** An unquoted name as the catalogue stores it. */
    public String fold(String name) {
        if (has(Feature.FOLDS_UP)) {
            return name.toUpperCase(Locale.ROOT);
        }
        if (!has(Feature.FOLDS_DOWN)) {
            return name;
        }
        char[] letters = name.toCharArray();
        for (int i = 0; i < letters.length; i++) {
            letters[i] = letters[i] < 128 ? Character.toLowerCase(letters[i]) : letters[i];
        }
        return new String(letters);
    }
}
