package dev.tenon.system.modes;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.jdbc.TenonDataSource;
import dev.tenon.jdbc.TenonXADataSource;
import dev.tenon.mq.Inbox;
import dev.tenon.tcc.TccAction;
import dev.tenon.tcc.TenonTcc;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.PoolKind;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import javax.sql.DataSource;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Tenon's tables are a stored format: what it creates today must be what the first release created. */
class OwnTablesTest extends PoolSuite {
    @ParameterizedTest
    @EnumSource(Engine.class)
    void theTablesAreThoseOfTheFirstRelease(Engine engine) throws Exception {
        open(PoolKind.HIKARI, engine);
        Inbox.open(pool);
        List<DataSource> sources = new ArrayList<>(List.of(closeLater(TenonDataSource.wrap(tenon, name, pool))));
        if (engine != Engine.H2) {
            sources.add(closeLater(TenonXADataSource.wrap(tenon, name + "-xa", pool)));
        }
        for (DataSource source : sources) {
            commit(() -> {
                try (Connection connection = source.getConnection()) {
                    add(connection, 1, 1);
                }
            });
        }
        TccAction<Integer> step = closeLater(TenonTcc.open(tenon, name + "-tcc", pool))
                .action("step", Integer.class)
                .compensateWith((branch, argument) -> {})
                .define();
        commit(() -> step.run(1, (branch, argument) -> {}));

        Database released = closeLater(engine.createDatabase());
        String file = engine == Engine.MARIADB ? "mysql" : engine.name().toLowerCase(Locale.ROOT);
        released.execute(Files.readAllLines(
                Path.of(getClass().getResource("/own-tables/1-" + file + ".sql").toURI())));

        assertThat(describe(database)).hasSizeGreaterThan(20).containsExactlyElementsOf(describe(released));
    }

    private static List<String> describe(Database database) throws SQLException {
        List<String> facts = new ArrayList<>();
        try (Connection connection = database.connect()) {
            DatabaseMetaData metadata = connection.getMetaData();
            String catalog = connection.getCatalog();
            for (String table : rows(metadata.getTables(catalog, null, "%", new String[] {"TABLE"}), "TABLE_NAME")) {
                if (!table.toLowerCase(Locale.ROOT).startsWith("tenon_")) {
                    continue;
                }
                facts.addAll(rows(
                        metadata.getColumns(catalog, null, table, "%"),
                        "TABLE_NAME",
                        "COLUMN_NAME",
                        "TYPE_NAME",
                        "COLUMN_SIZE",
                        "IS_NULLABLE"));
                facts.addAll(rows(
                        metadata.getIndexInfo(catalog, null, table, false, true),
                        "TABLE_NAME",
                        "NON_UNIQUE",
                        "ORDINAL_POSITION",
                        "COLUMN_NAME"));
                if (database.engine() == Engine.MARIADB || database.engine() == Engine.MYSQL) {
                    facts.add(database.rows("SHOW CREATE TABLE " + table).get(0).get(1));
                }
            }
        }
        return facts;
    }

    private static List<String> rows(ResultSet result, String... columns) throws SQLException {
        List<String> rows = new ArrayList<>();
        try (result) {
            while (result.next()) {
                List<String> cells = new ArrayList<>();
                for (String column : columns) {
                    cells.add(result.getString(column));
                }
                rows.add(String.join(" ", cells));
            }
        }
        return rows;
    }
}
