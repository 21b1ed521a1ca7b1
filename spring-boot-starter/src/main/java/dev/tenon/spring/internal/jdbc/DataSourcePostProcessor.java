package dev.tenon.spring.internal.jdbc;

import dev.tenon.client.internal.Client;
import dev.tenon.jdbc.TenonDataSource;
import dev.tenon.jdbc.TenonXADataSource;
import dev.tenon.spring.internal.BeanProxies;
import dev.tenon.spring.internal.SetupException;
import dev.tenon.spring.internal.SpringCreatedBeans;
import dev.tenon.spring.internal.StarterContext;
import dev.tenon.spring.internal.TenonProperties.Mode;
import java.sql.SQLException;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.sql.DataSource;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.aop.scope.ScopedObject;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.DestructionAwareBeanPostProcessor;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.Ordered;
import org.springframework.util.ClassUtils;

/** Puts each pool under Tenon exactly once, whichever beans lead to it. */
final class DataSourcePostProcessor implements DestructionAwareBeanPostProcessor, SmartInitializingSingleton, Ordered {
    private static final Logger LOG = LoggerFactory.getLogger(DataSourcePostProcessor.class);
    private static final boolean HAS_SPRING_JDBC = ClassUtils.isPresent(
            "org.springframework.jdbc.datasource.DelegatingDataSource", DataSourcePostProcessor.class.getClassLoader());

    /** These spread one data source over several databases, by means that Tenon cannot see into. */
    private static final List<String> FOREIGN_ROUTERS =
            List.of("com.baomidou.dynamic.datasource.", "org.apache.shardingsphere.");

    private record WrappedPool(DataSource pool, DataSource standIn, AutoCloseable wrapper) {}

    private final StarterContext starter;

    /** Migration tools want to find the schema empty, so Tenon's tables come after the beans have started. */
    private final CompletableFuture<Boolean> migrated = new CompletableFuture<>();

    /** The replacement for each data source seen so far. A replacement maps to itself. */
    private final Map<DataSource, DataSource> standIns = Collections.synchronizedMap(new IdentityHashMap<>());

    private final Map<String, List<WrappedPool>> openedByBean = new ConcurrentHashMap<>();
    private final Set<String> seen = ConcurrentHashMap.newKeySet();
    private final Set<String> names = new ConcurrentSkipListSet<>();

    DataSourcePostProcessor(ConfigurableApplicationContext context) {
        starter = new StarterContext(context);
    }

    /** Before the decorators that log or trace SQL, so that they see only the application's statements. */
    @Override
    public int getOrder() {
        return 0;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String beanName) {
        if (!(bean instanceof DataSource source)) {
            return bean;
        }
        seen.add(beanName);
        if (bean instanceof ScopedObject) {
            return bean;
        }
        starter.tenon();
        starter.closeBeforeTenon(beanName);
        String name =
                ScopedProxyUtils.isScopedTarget(beanName) ? ScopedProxyUtils.getOriginalBeanName(beanName) : beanName;
        return protect(source, name, beanName);
    }

    @Override
    public boolean requiresDestruction(Object bean) {
        return bean instanceof DataSource;
    }

    /** Comes before the pool's own close, so the last phase-two work still gets connections. */
    @Override
    public void postProcessBeforeDestruction(Object bean, String beanName) {
        standIns.remove(bean);
        List<WrappedPool> all = openedByBean.remove(beanName);
        for (WrappedPool opened : all == null ? List.<WrappedPool>of() : all) {
            standIns.remove(opened.pool());
            standIns.remove(opened.standIn());
            try {
                opened.wrapper().close();
            } catch (Exception e) {
                LOG.warn("Could not close {}.", opened.wrapper(), e);
            }
        }
    }

    @Override
    public void afterSingletonsInstantiated() {
        SpringCreatedBeans created = starter.beans().getBean(SpringCreatedBeans.class);
        // Even a lazy data source may have phase-two work waiting from before a restart.
        starter.beans().getBeansOfType(DataSource.class, false, true).forEach((name, source) -> {
            if (new DataSourceSettings(starter, name).mode() != Mode.OFF
                    && !isAccountedFor(source)
                    && !seen.contains(name)) {
                created.requireReadyMade(name, "tenon.data-sources." + name + ".mode=off");
            }
        });
        Set<String> known = new TreeSet<>(names);
        known.addAll(List.of(starter.beans().getBeanNamesForType(DataSource.class)));
        for (String configured : starter.properties().dataSources().keySet()) {
            if (known.stream().map(DataSourceSettings::key).noneMatch(DataSourceSettings.key(configured)::equals)) {
                throw new SetupException(
                        "tenon.data-sources." + configured + " names no data source.",
                        "Use one of " + known + ", or tenon.data-source for settings that apply to all.");
            }
        }
        migrated.complete(true);
    }

    private DataSource protect(DataSource source, String name, String beanName) {
        DataSource standIn = standIns.get(source);
        if (standIn == null) {
            names.add(name);
            standIn = standInFor(source, name, beanName);
            standIns.put(source, standIn);
            standIns.put(standIn, standIn);
        }
        return standIn;
    }

    private DataSource standInFor(DataSource source, String name, String beanName) {
        DataSourceSettings settings = new DataSourceSettings(starter, name);
        if (settings.isOffByName()) {
            return source;
        }
        if (HAS_SPRING_JDBC
                && DelegatingDataSources.protectTargets(source, name, (target, as) -> protect(target, as, beanName))) {
            return DelegatingDataSources.isRouter(source)
                    ? BeanProxies.of(
                            source,
                            new RoutingTargetGuard(source, name, this::isAccountedFor, Client.of(starter.tenon())))
                    : source;
        }
        if (settings.mode() == Mode.OFF || isUnderTenon(source)) {
            return source;
        }
        refuseForeignRouter(source, name);
        DataSource wrapper = settings.wrap(source, migrated);
        DataSource standIn = BeanProxies.of(source, new ConnectionRedirect(wrapper));
        openedByBean
                .computeIfAbsent(beanName, unused -> new CopyOnWriteArrayList<>())
                .add(new WrappedPool(source, standIn, (AutoCloseable) wrapper));
        LOG.info("The data source '{}' takes part in global transactions as {}.", name, wrapper);
        return standIn;
    }

    @SuppressWarnings("ReferenceEquality") // A pool and its stand-in may call themselves equal.
    private boolean isAccountedFor(DataSource target) {
        return standIns.get(target) == target || isUnderTenon(target);
    }

    private static boolean isUnderTenon(DataSource source) {
        try {
            return source.isWrapperFor(TenonDataSource.class) || source.isWrapperFor(TenonXADataSource.class);
        } catch (SQLException | UnsupportedOperationException cannotTell) {
            return false;
        }
    }

    private static void refuseForeignRouter(DataSource source, String name) {
        for (Class<?> type = source.getClass(); type != null; type = type.getSuperclass()) {
            if (FOREIGN_ROUTERS.stream().anyMatch(type.getName()::startsWith)) {
                throw new SetupException(
                        "The data source '" + name + "' is a " + type.getName() + ", which leads to several databases."
                                + " Tenon must know which database each write goes to.",
                        "Wrap each of its pools with TenonDataSource.wrap, and set tenon.data-sources." + name
                                + ".mode=off.");
            }
        }
    }
}
