package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jooq.impl.DSL.field;
import static org.jooq.impl.DSL.select;
import static org.jooq.impl.DSL.table;
import static org.jooq.impl.DSL.unquotedName;

import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import java.util.List;
import java.util.function.Supplier;
import org.jooq.DSLContext;
import org.jooq.Field;
import org.jooq.Record1;
import org.jooq.SQLDialect;
import org.jooq.SelectConditionStep;
import org.jooq.Table;
import org.jooq.impl.DSL;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** jOOQ, which spells a lock or an upsert in its own way for each database. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class JooqTest extends AccountSuite {
    private static final Table<?> ACCOUNT = table(unquotedName("account"));
    private static final Field<Integer> ID = field(unquotedName("account", "id"), Integer.class);
    private static final Field<Integer> BALANCE = field(unquotedName("account", "balance"), Integer.class);

    private DSLContext database;

    @BeforeEach
    void connect() {
        SQLDialect dialect =
                target.engine == Engine.POSTGRESQL ? SQLDialect.POSTGRES : SQLDialect.valueOf(target.engine.name());
        Database scripted =
                sandbox.database().with(target.speaksMySql() ? List.of("allowMultiQueries=true") : List.of());
        database =
                DSL.using(closeLater(TenonDataSource.wrap(tenon, name, closeLater(scripted.pool(POOL_SIZE)))), dialect);
    }

    @Test
    void everyFormOfLockRuns() throws Exception {
        assertUndone(() -> database.transaction(local -> {
            DSLContext sql = local.dsl();
            Supplier<SelectConditionStep<Record1<Integer>>> first =
                    () -> sql.select(BALANCE).from(ACCOUNT).where(ID.eq(1));
            assertThat(first.get().forUpdate().fetchOne(BALANCE)).isEqualTo(10);
            assertThat(first.get().forUpdate().wait(2).fetchOne(BALANCE)).isEqualTo(10);
            assertThat(first.get().forUpdate().noWait().fetchOne(BALANCE)).isEqualTo(10);
            assertThat(first.get().limit(1).forUpdate().skipLocked().fetchOne(BALANCE))
                    .isEqualTo(10);
            assertThat(sql.fetchExists(first.get().forUpdate())).isTrue();
            assertThat(sql.fetchCount(first.get().forUpdate())).isOne();
            if (target != Target.H2) {
                assertThat(first.get().forShare().fetchOne(BALANCE)).isEqualTo(10);
            }
            if (target.engine == Engine.POSTGRESQL) {
                assertThat(first.get().forNoKeyUpdate().of(ACCOUNT).fetchOne(BALANCE))
                        .isEqualTo(10);
            }
            sql.update(ACCOUNT).set(BALANCE, 0).where(ID.eq(1)).execute();
        }));
    }

    @Test
    void writesAreUndone() throws Exception {
        assertUndone(this::write);
        assertCommitted(this::write);
        assertThat(balances()).containsExactly(1, 20, 4);
    }

    private void write() {
        if (target.speaksMySql()) {
            database.insertInto(ACCOUNT, ID, BALANCE)
                    .values(1, 0)
                    .values(4, 4)
                    .onDuplicateKeyUpdate()
                    .set(BALANCE, 1)
                    .execute();
        } else {
            Table<?> given = select(DSL.val(1)).unionAll(select(DSL.val(4))).asTable("given", "n");
            Field<Integer> number = given.field("n", Integer.class);
            database.mergeInto(ACCOUNT)
                    .using(given)
                    .on(ID.eq(number))
                    .whenMatchedThenUpdate()
                    .set(BALANCE, 1)
                    .whenNotMatchedThenInsert(ID, BALANCE)
                    .values(number, number)
                    .execute();
        }
        database.batch(
                        database.update(ACCOUNT).set(BALANCE, BALANCE.mul(2)).where(ID.eq(2)),
                        database.deleteFrom(ACCOUNT).where(ID.eq(3)))
                .execute();
    }
}
