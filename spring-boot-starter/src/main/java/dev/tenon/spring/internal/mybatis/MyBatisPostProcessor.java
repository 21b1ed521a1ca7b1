package dev.tenon.spring.internal.mybatis;

import dev.tenon.client.internal.Client;
import dev.tenon.spring.internal.StarterContext;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.ibatis.session.Configuration;
import org.apache.ibatis.session.SqlSessionFactory;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.transaction.ConfigurableTransactionManager;

/** Adds a {@link MyBatisCacheGuard} to each session factory, MyBatis-Plus's too. */
@ConditionalOnClass(name = "org.apache.ibatis.session.SqlSessionFactory")
final class MyBatisPostProcessor implements BeanPostProcessor, DisposableBean {
    private final StarterContext starter;
    private final SnapshotClock clock = new SnapshotClock();
    private final List<MyBatisCacheGuard> guards = new CopyOnWriteArrayList<>();

    MyBatisPostProcessor(ConfigurableApplicationContext context) {
        starter = new StarterContext(context);
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof ConfigurableTransactionManager manager) {
            manager.addListener(clock);
        } else if (bean instanceof SqlSessionFactory factory) {
            Configuration configuration = factory.getConfiguration();
            if (configuration.getInterceptors().stream().noneMatch(MyBatisCacheGuard.class::isInstance)) {
                guards.add(MyBatisCacheGuard.install(configuration, Client.of(starter.tenon()), clock));
            }
        }
        return bean;
    }

    @Override
    public void destroy() {
        guards.forEach(MyBatisCacheGuard::close);
    }
}
