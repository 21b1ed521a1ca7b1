CREATE TABLE tenon_undo (branch_id BIGINT NOT NULL, part INT NOT NULL, xid VARCHAR(128) NOT NULL, record BYTEA NOT NULL, PRIMARY KEY (branch_id, part));
CREATE TABLE tenon_resource (id INT NOT NULL PRIMARY KEY, resource_name VARCHAR(255) NOT NULL, resource_id VARCHAR(36) NOT NULL);
CREATE TABLE tenon_tcc_fence (xid CHAR(64) NOT NULL, branch_id BIGINT NOT NULL, holder BIGINT NOT NULL, format SMALLINT NOT NULL, action_name VARCHAR(200) NOT NULL, arguments VARCHAR NOT NULL, PRIMARY KEY (xid, branch_id));
CREATE TABLE tenon_tcc_resource (name VARCHAR(100) NOT NULL PRIMARY KEY, uuid CHAR(36) NOT NULL);
CREATE TABLE tenon_inbox (consumer_group BYTEA NOT NULL, message_id BYTEA NOT NULL, expires_at TIMESTAMPTZ NOT NULL, PRIMARY KEY (consumer_group, message_id));
CREATE INDEX tenon_inbox_expiry ON tenon_inbox (expires_at);
CREATE TABLE tenon_xa_resource (name VARCHAR(100) NOT NULL PRIMARY KEY, uuid CHAR(36) NOT NULL);
