package dev.tenon.jdbc.internal.sql;

/** What a statement's first word tells, at almost no cost. It serves statements outside global transactions. */
public enum LeadingKeyword {
    QUERY,
    WRITE,
    CALL,
    DEFINITION,
    OTHER;

    /** A query that may change a setting counts as {@link #OTHER}. */
    public static LeadingKeyword of(String sql, SettingWords settings) {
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
            return settings.isCalledIn(sql) ? OTHER : QUERY;
        } else if (starts(sql, at, "INSERT", "UPDATE", "DELETE", "REPLACE", "MERGE", "WITH")) {
            return WRITE;
        } else if (starts(sql, at, "CALL", "{")) {
            return CALL;
        }
        return starts(sql, at, "CREATE", "ALTER", "DROP", "RENAME") ? DEFINITION : OTHER;
    }

    /** Whether a text with this first word may hold SQL that controls transactions or the session. */
    public boolean mayControl(String sql) {
        return this == CALL || this == OTHER || sql.indexOf(';') >= 0;
    }

    /** Whether the text may change what later statements mean. It is quick on a single query or write. */
    public boolean mayChangeSession(String sql, SettingWords settings) {
        int from = this == OTHER ? 0 : sql.indexOf(';');
        return (from >= 0 && settings.isNamedIn(sql, from)) || settings.isCalledIn(sql);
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
