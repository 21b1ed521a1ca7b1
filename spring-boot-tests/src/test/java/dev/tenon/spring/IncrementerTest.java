package dev.tenon.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import javax.sql.DataSource;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.support.incrementer.MySQLMaxValueIncrementer;

@Tag("slow")
class IncrementerTest {
    static class None {}

    @Test
    void aBlockOfIdsStaysTakenAfterARollback() {
        try (Database database = Engine.MARIADB.createDatabase();
                TestApplication app = TestApplication.start(None.class, "spring.datasource.url=" + database.url())) {
            database.execute("CREATE TABLE ids (latest BIGINT)", "INSERT INTO ids VALUES (0)");
            TestApplication.createItems(app.bean(DataSource.class));
            var ids = new MySQLMaxValueIncrementer(app.bean(DataSource.class), "ids", "latest");
            ids.setCacheSize(10);

            app.rollBack(() -> app.jdbc().update("insert into item values (?)", ids.nextIntValue()));

            assertThat(TestApplication.items(app.jdbc())).isEmpty();
            assertThat(database.number("SELECT latest FROM ids")).isEqualTo(10);
        }
    }
}
