package dev.tenon.jdbc.internal.sql;

import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The words by which a database's SQL may change what later statements mean. Each database has one instance. */
public final class SettingWords {
    private final List<String> names;
    private final List<String> functions;
    private final Set<String> neverCommitting;
    private final Pattern anyName;

    /**
     * Takes the words of one database.
     *
     * @param names the settings, and the commands that change one
     * @param functions in lower case, those by which a query changes a setting
     * @param neverCommitting in upper case, the exceptions to {@link Syntax.Feature#COMMITTING_SETTINGS}
     */
    public SettingWords(List<String> names, List<String> functions, Set<String> neverCommitting) {
        this.names = names;
        this.functions = functions.stream()
                .flatMap(name -> Stream.of(name, name.toUpperCase(Locale.ROOT)))
                .distinct()
                .toList();
        this.neverCommitting = neverCommitting;
        anyName = Pattern.compile("(?i)\\b(" + String.join("|", names) + ")\\b");
    }

    /** For SQL that may run before its database is known. */
    public static SettingWords union(SettingWords... all) {
        return new SettingWords(
                Stream.of(all).flatMap(words -> words.names.stream()).toList(),
                Stream.of(all).flatMap(words -> words.functions.stream()).toList(),
                Set.of());
    }

    /** Whether the text names a setting at or after this index. */
    public boolean isNamedIn(String sql, int from) {
        return anyName.matcher(sql).find(from);
    }

    boolean isCalledIn(String sql) {
        for (int i = 0; i < functions.size(); i++) {
            if (sql.contains(functions.get(i))) {
                return true;
            }
        }
        return false;
    }

    boolean neverCommits(String setting) {
        return neverCommitting.contains(setting);
    }
}
