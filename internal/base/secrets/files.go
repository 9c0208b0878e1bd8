package secrets

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/base/paths"
)

// atHome is where tools keep keys, tokens and passwords, and where shells keep what was typed or exported.
var atHome = strings.Fields(`
	.ssh .gnupg .pki .password-store .local/share/keyrings .local/share/kwalletd .config/op .config/sops .age
	.aws .azure .config/gcloud .gsutil .boto .s3cfg .mc .oci .aliyun .config/doctl .config/hcloud .config/openstack .config/rclone
	.kube .docker .config/containers/auth.json .config/helm .terraform.d .terraformrc .pulumi .vault-token .ansible .databrickscfg
	.netrc .authinfo .git-credentials .gitconfig .config/git .config/gh .config/hub .config/glab-cli .subversion/auth .hgrc
	.npmrc .yarnrc .yarnrc.yml .pypirc .config/pip .pip .cargo/credentials .cargo/credentials.toml .gem/credentials .bundle/config
	.m2/settings.xml .m2/settings-security.xml .gradle/gradle.properties .composer/auth.json .config/composer/auth.json .nuget/NuGet
	.cache/huggingface/token .huggingface .kaggle .config/github-copilot
	.pgpass .my.cnf .mylogin.cnf .msmtprc .fetchmailrc .smbcredentials .curlrc .wgetrc .Xauthority
	.mozilla .thunderbird .config/google-chrome .config/chromium .config/BraveSoftware .config/microsoft-edge
	.env .envrc .secrets .config/environment.d .profile .bashrc .bash_profile .zshrc .zshenv .zprofile .config/fish
	.bash_history .zsh_history .local/share/fish .python_history .psql_history .mysql_history .node_repl_history`)

// namedBy has the variables that say where else such files are.
var namedBy = []string{
	"AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
	"GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR", "AZURE_FEDERATED_TOKEN_FILE",
	"KUBECONFIG", "DOCKER_CONFIG", "GH_CONFIG_DIR", "GNUPGHOME", "NETRC", "PGPASSFILE", "XAUTHORITY", "CREDENTIALS_DIRECTORY",
}

// Files lists the secret files and folders that exist, with links followed and none
// inside another. It leaves out any that is, or holds, a needed path.
func Files(needed ...string) (found []string) {
	candidates := []string{"/run/secrets", "/var/run/secrets"} // Docker's and Kubernetes's
	for _, key := range namedBy {
		candidates = append(candidates, filepath.SplitList(os.Getenv(key))...)
	}
	for _, home := range homes() {
		for _, name := range atHome {
			candidates = append(candidates, filepath.Join(home, name))
		}
	}
	if config := os.Getenv("XDG_CONFIG_HOME"); config != "" {
		for _, name := range atHome {
			if below, ok := strings.CutPrefix(name, ".config/"); ok {
				candidates = append(candidates, filepath.Join(config, below))
			}
		}
	}
	needed = existing(needed)
	for _, path := range existing(candidates) {
		if !slices.ContainsFunc(needed, func(need string) bool { return paths.Within(need, path) }) &&
			!slices.ContainsFunc(found, func(outer string) bool { return paths.Within(path, outer) }) {
			found = append(found, path)
		}
	}
	return found
}

// homes includes everybody's for root, who is usually somebody else under sudo.
func homes() []string {
	folders := []string{os.Getenv("HOME")}
	if me, err := user.Current(); err == nil {
		folders = append(folders, me.HomeDir)
	}
	if os.Geteuid() == 0 {
		others, _ := filepath.Glob("/home/*") // the pattern is well formed
		folders = append(folders, others...)
	}
	return existing(folders)
}

// existing returns the real paths of those that are files or folders, parents first.
func existing(given []string) (real []string) {
	for _, path := range given {
		if info, err := os.Stat(path); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
			continue
		}
		path, _ = filepath.Abs(path) // without a working folder, the next step fails
		if path, err := filepath.EvalSymlinks(path); err == nil {
			real = append(real, path)
		}
	}
	slices.Sort(real)
	return slices.Compact(real)
}
