package dev.tenon.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Makes SQL from the rules in {@code random-history}. A rule is a {@code [name]} and its alternatives, one to a line. In
 * those, {@code $name} stands for another rule, and braces mark a value that may become a parameter. A line that starts
 * with databases and a colon is only for them.
 */
final class SqlGrammar {
    static final String QUERY = System.getProperty("tenon.queries", "query");
    static final String LOCKING_READ = "lockingRead";
    static final String WRITE = "write";

    private static final Pattern ONLY_FOR = Pattern.compile("([a-z2 ]+): (.*)");
    private static final Pattern REFERENCE = Pattern.compile("\\$(\\w+)");

    private final Map<String, List<String>> rules = new HashMap<>();

    SqlGrammar(Sandbox sandbox) throws IOException {
        for (String file : List.of("schema.txt", "statements.txt")) {
            try (InputStream text = SqlGrammar.class.getResourceAsStream("/random-history/" + file)) {
                read(sandbox.expand(new String(text.readAllBytes(), UTF_8)), sandbox.target.engineName());
            }
        }
    }

    private void read(String text, String engine) {
        List<String> rule = new ArrayList<>();
        for (String line : text.lines().toList()) {
            Matcher onlyFor = ONLY_FOR.matcher(line);
            if (line.startsWith("[")) {
                rule = new ArrayList<>();
                rules.put(line.substring(1, line.length() - 1), rule);
            } else if (onlyFor.matches()) {
                if (onlyFor.group(1).contains(engine)) {
                    rule.add(onlyFor.group(2));
                }
            } else if (!line.isBlank() && !line.startsWith("#")) {
                rule.add(line);
            }
        }
    }

    /** One alternative, in which {@code $stamp} has become the given text. */
    String any(String rule, Random random, String stamp) {
        if (rule.equals("stamp")) {
            return "{'" + stamp + "'}";
        }
        List<String> alternatives = rules.get(rule);
        return expand(alternatives.get(random.nextInt(alternatives.size())), random, stamp);
    }

    /** Every alternative, in order. */
    String[] all(String rule) {
        return rules.get(rule).stream()
                .map(line -> expand(line, new Random(0), ""))
                .toArray(String[]::new);
    }

    private String expand(String line, Random random, String stamp) {
        return REFERENCE.matcher(line).replaceAll(name -> Matcher.quoteReplacement(any(name.group(1), random, stamp)));
    }
}
