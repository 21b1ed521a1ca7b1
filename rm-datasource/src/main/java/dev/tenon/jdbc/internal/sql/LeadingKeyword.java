package dev.tenon.jdbc.internal.sql;

import java.util.regex.Pattern;

/** What a statement's first word tells, at almost no cost. It serves statements outside global transactions. */
public enum LeadingKeyword {
    QUERY,
    WRITE,
    CALL,
    DEFINITION,
    OTHER;

    private static final Pattern SETTING =
            Pattern.compile("(?i)\\b(sql_mode|search_path|USE|SCHEMA|foreign_key_checks)\\b");

    public static LeadingKeyword of(String sql) {
        int at = 0;
        while (at < sql.length()) {
            if (sql.charAt(at) <= ' ' || sql.charAt(at) == '(') {
                at++;
            } else if (sql.startsWith("/*", at) && !sql.startsWith("/*!", at)) {
                at = after(sql, "*/", at + 2);
            } else if (sql.startsWith("--", at)) {
                at = after(sql, "\n", at);
            } else {
                break;
            }
        }
        if (starts(sql, at, "SELECT")) {
            return sql.contains("set_config") ? OTHER : QUERY;
        } else if (starts(sql, at, "INSERT", "UPDATE", "DELETE", "REPLACE", "MERGE", "WITH")) {
            return WRITE;
        } else if (starts(sql, at, "CALL", "{")) {
            return CALL;
        }
        return starts(sql, at, "CREATE", "ALTER", "DROP", "RENAME") ? DEFINITION : OTHER;
    }

    /** Whether the text, which opens so, may hold SQL that controls transactions or the session. */
    public boolean mayControl(String sql) {
        return this == CALL || this == OTHER || sql.indexOf(';') >= 0;
    }

    /** Whether a statement that was not understood may have changed what later ones mean. */
    public static boolean maySet(String sql) {
        return SETTING.matcher(sql).find();
    }

    /** Like {@link #maySet}, for a text that opens so. It is quick on a single query or write. */
    public boolean mayChangeSession(String sql) {
        int from = this == OTHER ? 0 : sql.indexOf(';');
        return from >= 0 && SETTING.matcher(sql).find(from);
    }

    private static int after(String sql, String end, int from) {
        int found = sql.indexOf(end, from);
        return found < 0 ? sql.length() : found + end.length();
    }

    private static boolean starts(String sql, int at, String... words) {
        for (String word : words) {
            if (sql.regionMatches(true, at, word, 0, word.length())) {
                return true;
            }
        }
        return false;
    }
}
