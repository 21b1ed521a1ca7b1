package dev.tenon.spring.internal.hibernate;

import dev.tenon.client.internal.Client;
import java.util.Map;
import org.hibernate.boot.registry.StandardServiceRegistryBuilder;
import org.hibernate.cache.internal.NoCachingRegionFactory;
import org.hibernate.cache.internal.RegionFactoryInitiator;
import org.hibernate.cache.spi.RegionFactory;
import org.hibernate.service.spi.ServiceContributor;
import org.hibernate.service.spi.ServiceRegistryImplementor;

/** Puts a {@link SecondLevelCacheGuard} around whichever cache provider Hibernate chooses. Hibernate finds it. */
public final class RegionFactoryContributor implements ServiceContributor {
    /** The Hibernate setting whose value is the {@link Client}. */
    static final String SETTING = "tenon.client";

    @Override
    public void contribute(StandardServiceRegistryBuilder services) {
        if (services.getSettings().get(SETTING) instanceof Client client) {
            services.addInitiator(new RegionFactoryInitiator() {
                @Override
                public RegionFactory initiateService(
                        Map<String, Object> settings, ServiceRegistryImplementor registry) {
                    RegionFactory provider = super.initiateService(settings, registry);
                    return provider instanceof NoCachingRegionFactory
                            ? provider
                            : SecondLevelCacheGuard.around(provider, client);
                }
            });
        }
    }
}
