package dev.tenon.server.internal.config;

import java.nio.file.Path;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The settings that flags have not given: from {@code TENON_*} variables, and otherwise from a properties file.
 *
 * <p>The file is not read with {@link java.util.Properties}, which would turn {@code C:\tenon} into a tab, keep
 * trailing spaces and let a repeated key win in silence.
 */
public final class SettingsReader {
    /** A value and, for error messages, where it was set. */
    public record Value(String text, String source) {}

    /** The variable that names the settings file. */
    public static final String FILE_VARIABLE = "TENON_CONFIG";

    private static final String PREFIX = "TENON_";
    private static final Pattern LINE = Pattern.compile("([\\w.-]+)\\s*=\\s*(.*)");
    private static final Pattern QUOTED = Pattern.compile("([\"'])(.*?)\\1(\\s+#.*)?");

    /** Other programs use the prefix too, as Kubernetes does, so only a variable this close to a name is a typo. */
    private static final int MAX_TYPO_DISTANCE = 2;

    private final Set<String> keys;
    private final Map<String, Value> values = new HashMap<>();

    /**
     * Reads the file, if there is one, and then the variables.
     *
     * @param keys the names of flags, without their dashes. For {@code x-token-file}, the variable {@code TENON_X_TOKEN}
     *     may hold the token itself.
     * @throws StartupException for a name that is unknown, or a line that cannot be read
     */
    public SettingsReader(Set<String> keys, Map<String, String> environment, @Nullable Path file) {
        this.keys = new TreeSet<>(keys);
        if (file != null) {
            List<String> lines = TextFile.read(file, "settings file").lines().toList();
            for (int i = 0; i < lines.size(); i++) {
                readLine(lines.get(i).strip(), file + ", line " + (i + 1));
            }
        }
        readVariables(environment);
    }

    public @Nullable Value get(String key) {
        return values.get(key);
    }

    /** The variable for a flag: {@code TENON_MAX_TIMEOUT} for {@code max-timeout}. */
    public static String variable(String key) {
        return PREFIX + key.toUpperCase(Locale.ROOT).replace('-', '_');
    }

    private void readLine(String line, String source) {
        if (line.isEmpty() || line.startsWith("#")) {
            return;
        }
        // The line is not repeated in a message: it may be a token, in the wrong file.
        Matcher parts = LINE.matcher(line);
        if (!parts.matches()) {
            requireVisible(line, source);
            throw new StartupException(source + ": expected 'name = value', or a comment that starts with #.");
        }
        String key = parts.group(1).toLowerCase(Locale.ROOT).replaceAll("[_.]", "-");
        if (!keys.contains(key)) {
            throw new StartupException(source + ": there is no setting '" + parts.group(1) + "'. Did you mean '"
                    + nearest(key, keys) + "'?");
        }
        Matcher quoted = QUOTED.matcher(parts.group(2));
        String text = quoted.matches() ? quoted.group(2) : parts.group(2).replaceFirst("(^|\\s+)#.*", "");
        requireVisible(text, source);
        if (text.endsWith(",\\") || text.endsWith(" \\")) {
            throw new StartupException(source + ": a value cannot continue on the next line. Join the lines.");
        }
        Value earlier = text.isEmpty() ? null : values.put(key, new Value(text, source));
        if (earlier != null && !earlier.text().equals(text)) {
            throw new StartupException(
                    source + ": '" + key + "' is already set in " + earlier.source() + ". Keep one.");
        }
    }

    /** Text that was pasted from a web page, or joined from two files, looks right and is not. */
    private static void requireVisible(String text, String source) {
        if (text.contains("\u00a0") || text.contains("\ufeff")) {
            throw new StartupException(
                    source + ": it holds a no-break space or a stray byte order mark. Type the line again.");
        }
    }

    private void readVariables(Map<String, String> environment) {
        Set<String> known = new TreeSet<>(Set.of(FILE_VARIABLE));
        for (String key : keys) {
            String name = variable(key);
            known.add(name);
            String text = environment.getOrDefault(name, "").strip();
            if (!text.isEmpty()) {
                values.put(key, new Value(text, name));
            }
            if (key.endsWith("-token-file")) {
                String token = name.substring(0, name.length() - "_FILE".length());
                known.add(token);
                if (environment.containsKey(token) && !text.isEmpty()) {
                    throw new StartupException("Both " + token + " and " + name + " are set. Keep one.");
                }
                if (environment.containsKey(token)) {
                    values.remove(key);
                }
            }
        }
        for (String name : environment.keySet()) {
            if (name.startsWith(PREFIX) && !known.contains(name)) {
                String nearest = nearest(name, known);
                if (distance(name, nearest) <= MAX_TYPO_DISTANCE) {
                    throw new StartupException("There is no setting " + name + ". Did you mean " + nearest + "?");
                }
            }
        }
    }

    /** A name that holds the wrong one whole comes first: {@code retention} means {@code outcome-retention}. */
    private static String nearest(String wrong, Set<String> names) {
        return Collections.min(names, Comparator.comparingInt(name -> {
            int distance = distance(wrong, name);
            return distance <= MAX_TYPO_DISTANCE || name.contains(wrong) || wrong.startsWith(name)
                    ? distance
                    : 1000 + distance;
        }));
    }

    /** How many letters must be added, dropped or changed. */
    private static int distance(String one, String other) {
        int[] row = IntStream.rangeClosed(0, other.length()).toArray();
        for (int i = 0; i < one.length(); i++) {
            int diagonal = row[0]++;
            for (int j = 0; j < other.length(); j++) {
                int changed = diagonal + (one.charAt(i) == other.charAt(j) ? 0 : 1);
                diagonal = row[j + 1];
                row[j + 1] = Math.min(changed, 1 + Math.min(row[j], row[j + 1]));
            }
        }
        return row[other.length()];
    }
}
