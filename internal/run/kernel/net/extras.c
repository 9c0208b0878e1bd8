// The control messages that a program sends.
#include <linux/ipv6.h>
#include <linux/udp.h>

#include "net.h"

static u64 data_size(const struct cmsghdr *c) { return c->size - sizeof *c; }

static bool need(bool is_valid, struct extras *out) {
	if (!is_valid) out->error = -EINVAL;
	return is_valid;
}

static int number_in(const struct cmsghdr *c, int least, int most, struct extras *out) {
	return need(data_size(c) == sizeof(int) && c->data[0] >= least && c->data[0] <= most, out) ? c->data[0] : 0;
}

static bool is_one_of(const u32 ids[3], u32 id) { return id == ids[0] || id == ids[1] || id == ids[2]; }

static void read_unix(const struct cmsghdr *c, struct extras *out) {
	if (c->type == SCM_RIGHTS) {
		need(out->file_count + data_size(c) / sizeof(int) <= MAX_PASSED_FILES, out);
		for (u64 i = 0; !out->error && i < data_size(c) / sizeof(int); i++)
			if (!(out->files[out->file_count++] = find_file(c->data[i]))) out->error = -EBADF;
		return;
	}
	if (!need(c->type == SCM_CREDENTIALS && data_size(c) == sizeof out->credentials, out)) return;
	struct ucred claimed = *(const struct ucred *)c->data;
	if (!need(claimed.user != (u32)-1 && claimed.group != (u32)-1, out)) return;
	// Whether it may claim to be another is a matter of capabilities.
	if (claimed.pid != self->pid || !is_one_of(self->credentials.user, claimed.user) || !is_one_of(self->credentials.group, claimed.group)) need_real_kernel();
	out->credentials = claimed, out->has_credentials = true;
}

static void read_source(int family, const void *ip, int interface, struct extras *out) {
	struct address source = any_ip(family);
	copy(source.ip + (family == AF_INET ? IPV4_AT : 0), ip, family == AF_INET ? 4 : 16);
	if ((interface && interface != LOOPBACK_INDEX) || !is_local(&source)) need_real_kernel();
	out->has_source = family == AF_INET || !is_any_ip(&source); // IPv4's wildcard overrides a bound address
	copy(out->source, source.ip, sizeof source.ip);
}

static void read_ipv4(const struct cmsghdr *c, struct extras *out) {
	const struct in_pktinfo *info = (const void *)c->data;
	switch (c->type) {
	case IP_PKTINFO:
		if (need(data_size(c) == sizeof *info, out)) read_source(AF_INET, &info->ipi_spec_dst, info->ipi_ifindex, out);
		break;
	case IP_TTL: out->hops = number_in(c, 1, UINT8_MAX, out); break;
	case IP_TOS: out->traffic_class = data_size(c) == 1 ? *(const u8 *)c->data : number_in(c, 0, UINT8_MAX, out); break;
	default: need_real_kernel();
	}
}

static void read_ipv6(const struct cmsghdr *c, bool is_mapped, struct extras *out) {
	const struct in6_pktinfo *info = (const void *)c->data;
	if (is_mapped && c->type != IPV6_PKTINFO) return;
	switch (c->type) {
	case IPV6_PKTINFO: case IPV6_2292PKTINFO:
		if (!need(data_size(c) >= sizeof *info && (!is_mapped || same_bytes(&info->ipi6_addr, any_ip(AF_INET).ip, IPV4_AT)), out)) break;
		read_source(AF_INET6, &info->ipi6_addr, info->ipi6_ifindex, out);
		break;
	case IPV6_HOPLIMIT: out->hops = number_in(c, -1, UINT8_MAX, out); break;
	case IPV6_TCLASS:
		out->traffic_class = number_in(c, -1, UINT8_MAX, out);
		if (!out->error && out->traffic_class < 0) need_real_kernel(); // some kernels take the socket's class, and some 255
		break;
	case IPV6_DONTFRAG: number_in(c, 0, 1, out); break;
	default: need_real_kernel();
	}
}

const struct extras *read_extras(const struct socket *s, const struct sending *what, const struct address *to) {
	static const struct extras none = {.hops = -1, .traffic_class = -1};
	static struct extras found;
	const struct msghdr *m = what->message;
	if (!m || !m->control_size) return &none;
	found.error = m->control_size > INT32_MAX ? -ENOBUFS : 0;
	found.file_count = found.has_credentials = found.has_source = found.is_segmented = 0;
	found.hops = found.traffic_class = -1;
	for (u64 at = 0; !found.error && at + sizeof(struct cmsghdr) <= m->control_size;) {
		const struct cmsghdr *c = (const void *)(m->control + at);
		if (!need(c->size >= sizeof *c && c->size <= m->control_size - at, &found)) break;
		at += (c->size + 7) & ~7ul;
		if (c->level == SOL_SOCKET && !is_ip(s)) read_unix(c, &found);
		else if (c->level == SOL_SOCKET && c->type != SCM_RIGHTS && c->type != SCM_CREDENTIALS) need_real_kernel();
		else if (s->protocol != &udp) continue;
		else if (c->level == IPPROTO_IP && is_ipv4(to)) read_ipv4(c, &found);
		else if (c->level == IPPROTO_IPV6 && s->family == AF_INET6) read_ipv6(c, is_ipv4(to), &found);
		else if (c->level == IPPROTO_UDP && need(c->type == UDP_SEGMENT && data_size(c) == sizeof(u16), &found)) found.is_segmented = *(const u16 *)c->data;
	}
	return &found;
}
