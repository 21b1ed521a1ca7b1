package dev.tenon.bench.load;

import com.zaxxer.hikari.HikariDataSource;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import javax.sql.DataSource;

/** One application's settings, and the pools and clients that end with it. */
final class Fixture extends Owner {
    /** One for each of 32 threads, and two for background work. */
    private static final int CONNECTIONS = 34;

    private final Map<Setting, String> settings = new EnumMap<>(Setting.class);
    private final String id = UUID.randomUUID().toString().substring(0, 8);

    /** Takes words of the form {@code NAME=VALUE}. A system property {@code bench.NAME} overrides one. */
    Fixture(List<String> words) {
        for (String word : words) {
            String[] pair = word.split("=", 2);
            settings.put(Setting.valueOf(pair[0]), pair[1]);
        }
        for (Setting setting : Setting.values()) {
            settings.compute(setting, (same, given) -> System.getProperty("bench." + setting, given));
        }
    }

    Setting.Kind kind() {
        return Setting.Kind.valueOf(text(Setting.KIND));
    }

    boolean has(Setting setting) {
        return settings.containsKey(setting);
    }

    String text(Setting setting) {
        return Objects.requireNonNull(settings.get(setting), setting.name());
    }

    int number(Setting setting) {
        return has(setting) ? Integer.parseInt(text(setting)) : 0;
    }

    /** Applications share coordinators and brokers, so each needs names of its own. */
    String ownName(String name) {
        return name + "-" + id;
    }

    DataSource pool(Setting url) {
        HikariDataSource pool = own(new HikariDataSource());
        pool.setJdbcUrl(text(url));
        pool.setMaximumPoolSize(CONNECTIONS);
        pool.setAutoCommit(!has(Setting.MANUAL_COMMIT_POOLS));
        return pool;
    }
}
