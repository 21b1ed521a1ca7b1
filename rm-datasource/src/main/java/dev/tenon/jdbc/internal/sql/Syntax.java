package dev.tenon.jdbc.internal.sql;

import java.util.Locale;
import java.util.Set;

/** The lexical rules of one session. They depend on the database and on its settings. */
public record Syntax(Set<Feature> features) {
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
        /** Most SET commands commit the open transaction. */
        COMMITTING_SETTINGS
    }

    public boolean has(Feature feature) {
        return features.contains(feature);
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
