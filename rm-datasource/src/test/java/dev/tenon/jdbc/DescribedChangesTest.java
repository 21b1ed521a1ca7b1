package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.ReadConflictException;
import java.sql.Connection;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** A branch tells the coordinator of all rows that it changed, and of no others. */
@Tag("slow")
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class DescribedChangesTest extends AccountSuite {
    @Test
    void aCascadeCountsAndARowLeftAsItWasDoesNot() throws Exception {
        given(
                "CREATE TABLE card (id INT PRIMARY KEY, account_id INT, holder VARCHAR(9),"
                        + " FOREIGN KEY (account_id) REFERENCES account (id) ON DELETE CASCADE)",
                "INSERT INTO card VALUES (1, 1, '张三'), (2, 2, 'José')");
        Actor writer = begin();
        writer.call(() -> localTransaction("DELETE FROM account WHERE id = 1", "UPDATE card SET holder = holder"));

        reading("SELECT * FROM card WHERE holder = 'José'").commit();
        Actor loser = reading("SELECT * FROM card WHERE holder = '张三'");
        writer.rollBack();
        assertThatThrownBy(loser::commit).hasCauseInstanceOf(ReadConflictException.class);
    }

    private Actor reading(String sql) throws Exception {
        Actor reader = begin();
        reader.call(() -> {
            try (Connection connection = source.getConnection()) {
                return query(connection, sql);
            }
        });
        return reader;
    }
}
