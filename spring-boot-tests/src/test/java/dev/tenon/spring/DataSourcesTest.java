package dev.tenon.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.Tenon;
import dev.tenon.jdbc.TenonDataSource;
import dev.tenon.jdbc.TenonXADataSource;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.Map;
import java.util.UUID;
import javax.sql.DataSource;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;

class DataSourcesTest {
    public static class Router extends AbstractRoutingDataSource {
        private volatile String key = "bean";

        public void choose(String key) {
            this.key = key;
        }

        @Override
        protected Object determineCurrentLookupKey() {
            return key;
        }
    }

    static class None {}

    static class Several {
        @Bean
        HikariDataSource stockDb() {
            HikariDataSource pool = new HikariDataSource();
            pool.setJdbcUrl(TestApplication.newDatabase());
            return pool;
        }

        @Bean
        DataSource auditDb() {
            return plain();
        }

        @Bean
        DataSource byHand(Tenon tenon) {
            return TenonDataSource.wrap(tenon, "by-hand-" + UUID.randomUUID(), plain());
        }

        @Bean
        Router router(HikariDataSource stockDb) {
            Router router = new Router();
            router.setTargetDataSources(Map.of("bean", stockDb, "inline", plain()));
            router.setDefaultTargetDataSource(plain());
            return router;
        }

        @Bean
        @Primary
        DataSource lazy(Router router) {
            return new LazyConnectionDataSourceProxy(router);
        }
    }

    @Test
    void everyPoolIsWrappedOnceWhicheverWayLeadsToIt() throws Exception {
        try (TestApplication app = TestApplication.start(
                Several.class,
                "tenon.data-sources.audit-db.mode=OFF",
                "tenon.data-sources.stock-db.max-rows-per-branch=2")) {
            Router router = app.bean(Router.class);
            for (String route : new String[] {"inline", "unknown", "bean"}) {
                router.choose(route);
                assertUndone(app, TestApplication.createItems(app.bean(DataSource.class)));
            }
            assertUndone(app, TestApplication.createItems(app.bean("byHand", DataSource.class)));

            HikariDataSource stock = app.bean(HikariDataSource.class);
            assertThat(stock.unwrap(TenonDataSource.class).toString()).endsWith(".stockDb'");
            assertThatThrownBy(() -> app.tenon()
                            .run(() -> new JdbcTemplate(stock).update("insert into item values (5), (6), (7)")))
                    .hasMessageContaining("maxRowsPerBranch");

            JdbcTemplate audit = TestApplication.createItems(app.bean("auditDb", DataSource.class));
            app.rollBack(() -> audit.update("insert into item values (1)"));
            assertThat(TestApplication.items(audit)).containsExactly(1);

            router.setTargetDataSources(Map.of("bean", plain()));
            router.initialize();
            JdbcTemplate late = TestApplication.createItems(router);
            assertThatThrownBy(() -> app.tenon().run(() -> late.update("insert into item values (1)")))
                    .hasStackTraceContaining("not under Tenon");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "spring.flyway.enabled=true, spring.flyway.locations=classpath:flyway",
        "spring.liquibase.enabled=true, spring.liquibase.change-log=classpath:liquibase/items.sql"
    })
    void migrationsAndPoolMetricsKeepWorking(String enabled, String scripts) {
        try (TestApplication app = TestApplication.start(None.class, enabled, scripts)) {
            assertUndone(app, app.jdbc());
            assertThat(app.bean(MeterRegistry.class)
                            .get("jdbc.connections.max")
                            .gauge()
                            .value())
                    .isEqualTo(10);
        }
    }

    @Test
    void onePropertySwitchesToXa() throws Exception {
        try (Database database = Engine.MARIADB.createDatabase();
                TestApplication app = TestApplication.start(
                        None.class, "spring.datasource.url=" + database.url(), "tenon.data-source.mode=xa")) {
            JdbcTemplate jdbc = TestApplication.createItems(app.bean(DataSource.class));

            app.rollBack(() -> {
                jdbc.update("insert into item values (1)");
                assertThat(database.number("select count(*) from item")).isZero();
            });
            app.tenon().run(() -> jdbc.update("insert into item values (2)"));

            Awaitility.await()
                    .untilAsserted(() -> assertThat(TestApplication.items(jdbc)).containsExactly(2));
            assertThat(app.bean(DataSource.class).isWrapperFor(TenonXADataSource.class))
                    .isTrue();
        }
    }

    private static void assertUndone(TestApplication app, JdbcTemplate jdbc) {
        app.tenon().run(() -> jdbc.update("insert into item values (1)"));
        app.rollBack(() -> jdbc.update("insert into item values (2)"));
        assertThat(TestApplication.items(jdbc)).containsExactly(1);
    }

    private static DataSource plain() {
        return new DriverManagerDataSource(TestApplication.newDatabase());
    }
}
