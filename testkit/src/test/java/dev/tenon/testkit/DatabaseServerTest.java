package dev.tenon.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.testkit.Engine.Durability;
import java.sql.SQLException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class DatabaseServerTest {
    @ParameterizedTest
    @EnumSource
    void committedRowsSurviveKillAndRestart(Engine engine) {
        try (DatabaseServer server = engine.start(Durability.OFF);
                Database database = server.createDatabase()) {
            database.execute("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (7)");

            server.kill();
            assertThatThrownBy(database::connect).isInstanceOf(SQLException.class);
            server.restart();

            assertThat(database.number("SELECT id FROM t")).isEqualTo(7);
        }
    }
}
