package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import com.baomidou.mybatisplus.annotation.IdType;
import com.baomidou.mybatisplus.annotation.TableId;
import com.baomidou.mybatisplus.annotation.TableLogic;
import com.baomidou.mybatisplus.annotation.TableName;
import com.baomidou.mybatisplus.annotation.Version;
import com.baomidou.mybatisplus.core.MybatisConfiguration;
import com.baomidou.mybatisplus.core.MybatisSqlSessionFactoryBuilder;
import com.baomidou.mybatisplus.core.conditions.query.QueryWrapper;
import com.baomidou.mybatisplus.core.conditions.update.UpdateWrapper;
import com.baomidou.mybatisplus.core.mapper.BaseMapper;
import com.baomidou.mybatisplus.extension.plugins.MybatisPlusInterceptor;
import com.baomidou.mybatisplus.extension.plugins.inner.OptimisticLockerInnerInterceptor;
import dev.tenon.testkit.Database;
import java.util.List;
import org.apache.ibatis.annotations.Delete;
import org.apache.ibatis.annotations.Insert;
import org.apache.ibatis.annotations.Options;
import org.apache.ibatis.annotations.Select;
import org.apache.ibatis.annotations.Update;
import org.apache.ibatis.mapping.Environment;
import org.apache.ibatis.session.Configuration;
import org.apache.ibatis.session.ExecutorType;
import org.apache.ibatis.session.SqlSession;
import org.apache.ibatis.session.SqlSessionFactory;
import org.apache.ibatis.session.SqlSessionFactoryBuilder;
import org.apache.ibatis.transaction.jdbc.JdbcTransactionFactory;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** MyBatis and MyBatis-Plus, set up as usual on a {@link TenonDataSource}. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#selected")
class MyBatisTest extends AccountSuite {
    @TableName("product")
    static final class Product {
        @TableId(type = IdType.AUTO)
        Long id;

        String sku;
        Integer stock;

        @Version
        Integer version = 0;

        @TableLogic
        Integer deleted = 0;

        static Product of(String sku) {
            Product product = new Product();
            product.sku = sku;
            product.stock = 5;
            return product;
        }
    }

    interface Products {
        @Insert("INSERT INTO product (sku, stock) VALUES (#{sku}, #{stock})")
        @Options(useGeneratedKeys = true, keyProperty = "id", keyColumn = "id")
        void add(Product product);

        @Insert("<script>INSERT INTO product (sku, stock) VALUES <foreach collection='list' item='p' separator=','>"
                + "(#{p.sku}, #{p.stock})</foreach></script>")
        @Options(useGeneratedKeys = true, keyProperty = "id", keyColumn = "id")
        void addAll(List<Product> products);

        @Select("SELECT * FROM product WHERE sku = #{sku} FOR UPDATE")
        Product lock(String sku);

        @Update("UPDATE product SET stock = #{stock}, version = version + 1 WHERE id = #{id} AND version = #{version}")
        int save(Product product);

        @Update("<script><foreach collection='list' item='sku' separator=';'>"
                + "UPDATE product SET stock = stock - 1 WHERE sku = #{sku}</foreach></script>")
        int takeOneOfEach(List<String> skus);

        @Delete("DELETE FROM product WHERE sku = #{sku}")
        int remove(String sku);
    }

    interface PlusProducts extends BaseMapper<Product> {}

    @BeforeEach
    void createProducts() throws Exception {
        given(
                "CREATE TABLE product (id ${serial} PRIMARY KEY, sku VARCHAR(9) UNIQUE, stock INT,"
                        + " version INT DEFAULT 0, deleted INT DEFAULT 0)",
                "INSERT INTO product (sku, stock) VALUES ('a', 9), ('b', 9)");
    }

    @Test
    void myBatisRollsBackAndCommits() throws Exception {
        Configuration configuration = new Configuration(environment());
        configuration.addMapper(Products.class);
        SqlSessionFactory sessions = new SqlSessionFactoryBuilder().build(configuration);

        assertUndone(() -> myBatisWork(sessions));
        assertCommitted(() -> myBatisWork(sessions));

        assertThat(sandbox.rows("SELECT sku, stock, version FROM product ORDER BY sku"))
                .containsExactly("a 8 1", "c 5 0", "d 5 0", "e 5 0", "f 4 1", "g 4 1");
    }

    @Test
    void aForeachThatJoinsStatementsRollsBackAndCommits() throws Exception {
        Database scripted =
                sandbox.database().with(target.speaksMySql() ? List.of("allowMultiQueries=true") : List.of());
        source = closeLater(TenonDataSource.wrap(tenon, name, closeLater(scripted.pool(POOL_SIZE))));
        Configuration configuration = new Configuration(environment());
        configuration.addMapper(Products.class);
        SqlSession session =
                closeLater(new SqlSessionFactoryBuilder().build(configuration).openSession(true));

        assertUndone(() -> assertThat(session.getMapper(Products.class).takeOneOfEach(List.of("a", "b", "a")))
                .isOne());
        assertCommitted(() -> session.getMapper(Products.class).takeOneOfEach(List.of("a", "b", "a")));

        assertThat(sandbox.rows("SELECT stock FROM product ORDER BY sku")).containsExactly("7", "8");
    }

    @Test
    void myBatisPlusRollsBackAndCommits() throws Exception {
        MybatisConfiguration configuration = new MybatisConfiguration(environment());
        MybatisPlusInterceptor interceptor = new MybatisPlusInterceptor();
        interceptor.addInnerInterceptor(new OptimisticLockerInnerInterceptor());
        configuration.addInterceptor(interceptor);
        configuration.addMapper(PlusProducts.class);
        SqlSessionFactory sessions = new MybatisSqlSessionFactoryBuilder().build(configuration);

        assertUndone(() -> myBatisPlusWork(sessions));
        assertCommitted(() -> myBatisPlusWork(sessions));

        assertThat(sandbox.rows("SELECT sku, stock, version, deleted FROM product ORDER BY sku"))
                .containsExactly("a 8 1 0", "b 9 0 1", "c 4 0 0", "d 4 0 0", "e 5 0 0");
    }

    private void myBatisWork(SqlSessionFactory sessions) throws Exception {
        List<Product> added = List.of(Product.of("c"), Product.of("d"), Product.of("e"));
        try (SqlSession session = sessions.openSession()) {
            Products products = session.getMapper(Products.class);
            products.add(added.get(0));
            products.addAll(added.subList(1, 3));
            Product locked = products.lock("a");
            locked.stock--;
            assertThat(products.save(locked)).isEqualTo(1);
            assertThat(products.save(locked)).as("a stale version").isZero();
            session.commit();
        }
        try (SqlSession session = sessions.openSession(true)) {
            assertThat(session.getMapper(Products.class).remove("b")).isEqualTo(1);
        }
        List<Product> batched = List.of(Product.of("f"), Product.of("g"));
        try (SqlSession session = sessions.openSession(ExecutorType.BATCH)) {
            Products products = session.getMapper(Products.class);
            batched.forEach(products::add);
            session.flushStatements();
            batched.forEach(product -> product.stock--);
            batched.forEach(products::save);
            assertThat(session.flushStatements().get(0).getUpdateCounts()).containsExactly(1, 1);
            session.commit();
        }
        // MariaDB's driver reports only the first key of a multi-row INSERT.
        assertKeysAreStored(added.subList(0, target.driver.equals("mariadb") ? 2 : 3));
        assertKeysAreStored(batched);
    }

    private void myBatisPlusWork(SqlSessionFactory sessions) throws Exception {
        List<Product> added = List.of(Product.of("c"), Product.of("d"), Product.of("e"));
        try (SqlSession session = sessions.openSession(true)) {
            PlusProducts products = session.getMapper(PlusProducts.class);
            products.insert(added.get(0));
            products.insert(added.subList(1, 3));
            Product product = products.selectOne(new QueryWrapper<Product>().eq("sku", "a"));
            product.stock--;
            assertThat(products.updateById(product)).isEqualTo(1);
            product.version = 0;
            assertThat(products.updateById(product)).as("a stale version").isZero();
            products.update(
                    new UpdateWrapper<Product>().setSql("stock = stock - 1").in("sku", "c", "d"));
            assertThat(products.delete(new QueryWrapper<Product>().eq("sku", "b")))
                    .isEqualTo(1);
        }
        assertKeysAreStored(added);
    }

    private void assertKeysAreStored(List<Product> products) throws Exception {
        for (Product product : products) {
            assertThat(sandbox.rows("SELECT sku FROM product WHERE id = " + product.id))
                    .containsExactly(product.sku);
        }
    }

    private Environment environment() {
        return new Environment("test", new JdbcTransactionFactory(), source);
    }
}
